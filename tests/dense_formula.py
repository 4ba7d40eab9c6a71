"""The likelihood as a textbook writes it, with full matrices, and samples to try it on."""

from dataclasses import replace

import numpy as np
from scipy.linalg import block_diag

from cobaya_snia.core.supernovae.sample import Blocks, Modes
from cobaya_snia.core.supernovae.simulation import simulate_survey

PAIRS = [(i, j) for i in range(3) for j in range(i, 3)]
FORMS = ["none", "modes", "six", "magnitude only", "full"]


def sample_with(form, size=120, seed=0, **truth):
    """A simulated sample whose systematics take the given form."""
    sample = simulate_survey(size, seed, modes=0 if form == "none" else 12, **truth).sample
    if form in ("none", "modes"):
        return sample
    rng = np.random.default_rng(seed)
    rough = [rng.normal(0, s, (size, size)) / np.arange(3, size + 3) for s in (0.05, 0.1, 0.01)]
    shifts = [np.hstack([sample.systematics.shifts[i], rough[i]]) for i in range(3)]
    blocks = {(i, j): shifts[i] @ shifts[j].T for i, j in PAIRS}
    if form == "full":
        return replace(sample, systematics=Blocks(blocks, symmetrised=False))
    kept = PAIRS if form == "six" else [(0, 0)]
    return replace(sample, systematics=Blocks({p: (blocks[p] + blocks[p].T) / 2 for p in kept}))


def per_supernova(evolution, coefficients, z):
    laws = []
    for terms in np.split(np.asarray(coefficients), 2):
        if evolution.kind == "binned":
            laws.append(np.array([terms[sum(x >= e for e in evolution.edges[1:-1])] for x in z]))
        else:
            laws.append(terms[0] + (terms[1] if evolution.kind == "linear" else 0) * z)
    return laws


def dense(sample, alpha, beta, mu, statistic, offsets=(), population=None):
    """(-2 ln L, Q, ln det C), for each supernova's own alpha and beta."""
    size = len(sample)
    weights = np.column_stack([np.ones(size), alpha, -beta])
    project = block_diag(*weights)
    errors = block_diag(*sample.errors)
    residual = project @ sample.values.ravel() - mu
    covariance = project @ errors @ project.T + _systematics(sample.systematics, weights)
    if statistic == "hierarchical":  # condition the joint Gaussian on the observed x1 and c
        pick = np.eye(3 * size)[np.arange(3 * size) % 3 > 0]
        spread = pick @ errors @ pick.T + np.diag(population.widths.ravel() ** 2)
        gain = project @ errors @ pick.T @ np.linalg.inv(spread)
        residual -= gain @ (sample.values[:, 1:] - population.means).ravel()
        covariance += population.modes @ population.modes.T - gain @ spread @ gain.T
    inverse = np.linalg.inv(covariance)
    hosts = np.column_stack([1 - sample.massive_host, sample.massive_host])
    fisher = hosts.T @ inverse @ hosts
    best = offsets if len(offsets) else np.linalg.solve(fisher, hosts.T @ inverse @ residual)
    residual -= hosts @ best
    chi2, logdet = residual @ inverse @ residual, np.linalg.slogdet(covariance)[1]
    total = chi2 if len(offsets) else chi2 + np.log(np.linalg.det(fisher / (2 * np.pi)))
    return total + (statistic != "chi2") * logdet, chi2, logdet


def _systematics(systematics, weights):
    if systematics is None:
        return 0
    if isinstance(systematics, Modes):
        shifts = sum(weights[:, [i]] * shift for i, shift in systematics.shifts.items())
        return shifts @ shifts.T
    if systematics.symmetrised:
        weights = np.tile(weights.mean(0), (len(weights), 1))
    total = 0
    for (i, j), block in systematics.blocks.items():
        term = np.diag(weights[:, i]) @ block @ np.diag(weights[:, j])
        total += term if i == j else term + term.T
    return total


def distances_in(cosmology):
    return lambda z: cosmology.transverse_distance(z) / (1 + z)
