import numpy as np
import pytest
from sklearn.mixture import GaussianMixture

from pomograde.segment.shem import VARIANCE_FLOOR, even_start, histogram, pixel_em, shem


def pixels(classes):
    rng = np.random.default_rng(classes)
    parts = [(-18, 4, 3000), (2, 6, 900), (25, 3, 500), (48, 5, 700)][:classes]
    return np.rint(np.concatenate([rng.normal(*part) for part in parts]))


def parameters(mixture):
    return np.array([mixture.weights, mixture.means, mixture.variances])


@pytest.mark.parametrize("classes", [1, 2, 3, 4])
def test_histogram_and_pixels_give_the_same_iterations_and_parameters(classes):
    fast, plain = shem(pixels(classes), classes), pixel_em(pixels(classes), classes)
    assert fast.converged
    assert fast.iterations == plain.iterations
    np.testing.assert_allclose(parameters(fast), parameters(plain), rtol=1e-9)


@pytest.mark.parametrize("classes", [2, 3, 4])
def test_scikit_learn_agrees_from_the_same_start(classes):
    values = pixels(classes)
    start, ours = even_start(*histogram(values), classes), shem(values, classes)
    theirs = GaussianMixture(
        classes,
        covariance_type="spherical",
        tol=1e-6,
        max_iter=500,
        reg_covar=VARIANCE_FLOOR,
        weights_init=start.weights,
        means_init=np.array(start.means)[:, None],
        precisions_init=1 / np.array(start.variances),
    ).fit(values[:, None])
    assert ours.iterations == theirs.n_iter_
    expected = [theirs.weights_, theirs.means_.ravel(), theirs.covariances_]
    np.testing.assert_allclose(parameters(ours), expected, rtol=1e-7)
    assert ours.log_likelihood == pytest.approx(theirs.lower_bound_)
    assert (ours.classify(values) == theirs.predict(values[:, None])).all()


def test_bytes_and_floats_give_the_same_fit():
    values = pixels(2) + 128
    assert shem(values.astype(np.uint8)) == shem(values + 0.3)


@pytest.mark.parametrize("values", [[7] * 50, [0] * 5000 + [250], [3, 4]])
def test_degenerate_histograms_stay_finite(values):
    mixture = shem(np.array(values), 3)
    assert np.isfinite(parameters(mixture)).all()
    assert min(mixture.variances) >= VARIANCE_FLOOR
    assert np.dot(mixture.weights, mixture.means) == pytest.approx(np.mean(values))


def test_running_out_of_iterations_is_reported():
    mixture = shem(pixels(3), 3, max_iterations=2)
    assert (mixture.iterations, mixture.converged) == (2, False)


@pytest.mark.parametrize("values", [[], [1, np.nan], [0, 1e9]])
def test_values_without_a_histogram_are_refused(values):
    with pytest.raises(ValueError, match="values"):
        shem(np.array(values))
