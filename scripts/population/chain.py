"""A Markov chain over every parameter of the population model, with Ωm in place of the nodes."""

import numpy as np
from scipy.interpolate import CubicSpline

from cobaya_snia import Cosmology
from cobaya_snia.core.supernovae.unity.posterior import JointDensity


def run_chain(data, fit, length, seed=0):
    """Hamiltonian Monte Carlo. Each row is Ωm, M, and then all that follows the nodes.

    Gives the rows and their mean. The mean is sharpened by subtracting H⁻¹ times the gradient,
    whose expectation is zero (Mira, Solgi & Imparato 2013).
    The fit sets only the start and the mass matrix. Distances are exact, with no spline in z.
    """
    posterior, count = JointDensity(data), len(fit.nodes)
    own = posterior.parameters
    grid = np.linspace(0.02, 1, 50)
    universes = Cosmology(omegam=grid)
    at_nodes = CubicSpline(grid, universes.distance_modulus(fit.nodes))
    exact = CubicSpline(grid, universes.distance_modulus(data.z_cmb, data.z_hel))
    hessian = posterior.curvature(fit.peak)
    jacobian = np.eye(len(fit.peak))[:, count - 2 :]
    jacobian[:count, :2] = np.column_stack([at_nodes(0.3, 1), np.ones(count)])
    root = np.linalg.inv(np.linalg.cholesky(jacobian.T @ hessian @ jacobian)).T
    shift = np.concatenate([at_nodes(0.3) - fit.peak[:count], np.zeros(len(fit.peak) - count)])
    start = np.concatenate([[0.3, 0], fit.peak[count:]])
    start -= root @ root.T @ jacobian.T @ hessian @ shift

    def cost(white):
        point = start + root @ white
        own.fixed[0] = exact(point[0]) + point[1]
        theta = np.concatenate([np.zeros(count), point[2:]])
        with np.errstate(all="ignore"):
            log_like, scores, _ = posterior.each(theta)
        pull = ((theta - posterior.mean) / posterior.width)[count:]
        rest = pull / posterior.width[count:] - posterior.to_parameters(scores)[count:]
        gradient = np.concatenate([[-scores[0] @ exact(point[0], 1), -scores[0].sum()], rest])
        return pull @ pull / 2 - log_like.sum(), gradient @ root

    rng = np.random.default_rng(seed)
    white, rows = np.zeros(len(start)), []
    value, gradient = cost(white)
    for _ in range(length + length // 20):
        momentum, step = rng.standard_normal(len(white)), rng.uniform(0.08, 0.2)
        energy, new, new_gradient = value + momentum @ momentum / 2, white, gradient
        for _ in range(12):
            momentum = momentum - step * new_gradient / 2
            new = new + step * momentum
            new_value, new_gradient = cost(new)
            momentum = momentum - step * new_gradient / 2
        if np.log(rng.random()) < energy - new_value - momentum @ momentum / 2:
            white, value, gradient = new, new_value, new_gradient
        rows.append([start + root @ white, root @ gradient])
    points, pulls = np.transpose(rows[-length:], (1, 0, 2))
    return points, (points - pulls).mean(0)
