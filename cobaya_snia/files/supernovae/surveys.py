"""The names of the survey numbers in SNANA's IDSURVEY column.

They are SNANA's, and those in the description of Pantheon+'s table, which differ for a few.
"""

_NAMES = {
    1: "SDSS",
    3: "ESSENCE",
    4: "SNLS",
    5: "CSP",
    10: "DES",
    12: "LSST",
    15: "PS1 PS1MD",
    18: "CNIa0.02 ASASSN",
    50: "LOWZ JRK07",
    51: "LOSS1 KAIT LOSS",
    52: "SNF",
    53: "CfA3 CfA",
    54: "CfA4 CfA",
    56: "SOUSA SWIFT",
    57: "LOSS2 KAITM LOSS",
    61: "CfA1 CfA",
    62: "CfA2 CfA",
    63: "CfA3S CfA3 CfA",
    64: "CfA3K CfA3 CfA",
    65: "CfA4 CfA",
    66: "CfA4 CfA",
    100: "HST",
    101: "SNAP",
    106: "CANDELS",
    107: "CLASH",
    150: "Foundation FOUND",
}
SNANA_SURVEYS = {str(number): tuple(names.split()) for number, names in _NAMES.items()}
