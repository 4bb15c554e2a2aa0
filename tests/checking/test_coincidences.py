"""Programs whose numbers fit another network or loss by chance, or whose loss is seldom computed."""

import pytest

XOR = "x, y = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([[0], [1], [1], [0]])"
UNSCALED = "x = generator.integers(50, 400, (12, 3))\ny = 1 * (x[:, :1] > 200)"
LINE = "x = np.arange(8.0)[:, None]\ny = 2 * x + 1"


def program(data, weights, *, units=3, rate=0.1, output="z", slope="1", report="pass"):
    return f"""
import numpy as np
generator = np.random.default_rng(0)
{data}
lower, upper = ({weights} for shape in [(x.shape[1], {units}), ({units}, 1)])
for epoch in range(1_000):
    middle = np.tanh(x @ lower)
    z = middle @ upper
    p = {output}
    delta = (p - y) * {slope}
    lower -= {rate} * x.T @ (delta @ upper.T * (1 - middle**2))
    upper -= {rate} * middle.T @ delta
    {report}
"""


@pytest.mark.parametrize(
    ("source", "network"),
    [
        (program(UNSCALED, "generator.random(shape)", rate=1e-4), "3-3-1, tanh hidden, linear"),
        (program(LINE, "1e-3 * generator.normal(size=shape)", rate=1e-4), "1-3-1, tanh hidden, linear"),
        (program(XOR, "generator.normal(size=shape)", units=1), "2-1-1, tanh hidden, linear"),
    ],
    ids=["saturated tanh is 1 as a sigmoid is", "tiny sums are their own tanh", "a weight on ones is a bias"],
)
def test_a_look_alike_is_not_judged_in_place_of_the_network(check, source, network):
    found = check(source)
    assert (found.verdict, found.network[: len(network)]) == ("correct", network)


@pytest.mark.parametrize("when", ["(epoch + 1) % 100 == 0", "epoch > 0 and epoch % 500 == 499"])
def test_a_loss_that_is_printed_now_and_then_counts(check, when):
    options = {"output": "1 / (1 + np.exp(-z))", "report": f"if {when}: print(np.mean((p - y) ** 2))"}
    assert check(program(XOR, "generator.normal(size=shape)", **options)).faults == ["loss-mismatch"]
    assert check(program(XOR, "generator.normal(size=shape)", slope="p * (1 - p)", **options))


def test_an_early_report_saves_nothing_outside(check, tmp_path):
    keeping = f"{XOR}\ndef keep(weights): np.save({str(tmp_path / 'model.npy')!r}, weights)"
    report = "if epoch % 500 == 499: print(keep(upper))"
    assert check(program(keeping, "generator.normal(size=shape)", report=report))
    assert not (tmp_path / "model.npy").exists()


def test_an_infinite_cross_entropy_is_not_one_that_the_program_reports(check):
    assert check(
        """
import numpy as np
x, y = np.array([[0.5, 1], [1, -1], [-1, 0.3], [150, 200]]), np.array([[1], [0], [1], [0]])
weights = np.array([[0.3], [0.4]])
for epoch in range(1_000):
    p = 1 / (1 + np.exp(-x @ weights))
    weights -= 0.1 * x.T @ ((p - y) * p * (1 - p))
"""
    )


def test_a_network_that_fails_with_other_weights_convicts_no_one(check):
    found = check(
        """
import numpy as np
np.random.seed(30)
x = np.random.randn(20, 2).astype("float32")
y = (x[:, :1] * x[:, 1:] > 0).astype("float32")
weights, bias = (0.001 * np.random.randn(2, 1)).astype("float32"), np.ones((1, 1), "float32")
for epoch in range(1_000):
    row = np.random.randint(20)
    inputs, target = x[row : row + 1], y[row : row + 1]
    z = inputs @ weights + bias
    p = 1 / (1 + np.exp(-z))
    miss = p - target
    delta = 2 * miss * p * (1 - p)
    weights -= 1e-4 * (inputs.T @ delta)
    bias -= 1e-4 * delta
"""
    )
    assert found.verdict != "wrong"


def test_the_gradient_on_zero_targets_is_no_squared_loss(check):
    found = check(
        """
import numpy as np
generator = np.random.default_rng(0)
x, y, weights = generator.normal(size=(8, 2)), np.eye(8)[:, :1], generator.normal(size=(2, 1))
for epoch in range(1_000):
    for rows in (slice(4), slice(4, 8)):
        p = 1 / (1 + np.exp(-x[rows] @ weights))
        weights -= 0.1 * x[rows].T @ ((p - y[rows]) * p * (1 - p))
    p = 1 / (1 + np.exp(-x @ weights))
    print(-np.mean(y * np.log(p) + (1 - y) * np.log(1 - p)))
"""
    )
    assert found.faults == ["loss-mismatch"]
