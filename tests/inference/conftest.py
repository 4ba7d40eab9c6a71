import pytest


@pytest.fixture(scope="session")
def info():
    """Cobaya's input for our likelihoods, named without their package, on `Background`."""

    def build(dark_energy, likelihoods, **blocks):
        options = likelihoods if isinstance(likelihoods, dict) else dict.fromkeys(likelihoods)
        return {
            "theory": {"cobaya_snia.Background": {"dark_energy": dark_energy}},
            "likelihood": {f"cobaya_snia.{name}": each for name, each in options.items()},
            **blocks,
        }

    return build


@pytest.fixture(scope="session")
def survey(tmp_path_factory):
    """The options that make `Supernovae` read a small simulated survey."""
    from cobaya_snia import simulate

    return {"dataset_file": str(simulate(tmp_path_factory.mktemp("survey"), size=200, seed=1))}
