import numpy as np


class MLP:
    def __init__(self, n_in, width, n_out):
        shapes = [(n_in, width), (width, width), (width, n_out)]
        self.W = [np.random.randn(*s) * 0.5 for s in shapes]
        self.b = [np.zeros(s[1]) for s in shapes]

    def nudge(self, i, a, d, lr):
        self.W[i] -= lr * a.T @ d
        self.b[i] -= lr * d.sum(axis=0)

    def step(self, X, Y, lr):
        a1 = np.tanh(X @ self.W[0] + self.b[0])
        a2 = np.tanh(a1 @ self.W[1] + self.b[1])
        out = a2 @ self.W[2] + self.b[2]

        d = 2 * (out - Y) / Y.size
        self.nudge(2, a2, d, lr)
        d = d @ self.W[2].T * (1 - a2**2)
        self.nudge(1, a2, d, lr)
        d = d @ self.W[1].T * (1 - a1**2)
        self.nudge(0, X, d, lr)
        return np.mean((out - Y) ** 2)


np.random.seed(31)
X = np.random.uniform(-1, 1, (64, 2))
Y = np.cos(2 * X[:, :1]) + 0.5 * X[:, 1:]
mlp = MLP(2, 5, 1)
for n in range(600):
    cost = mlp.step(X, Y, 0.03)
    if n % 100 == 0:
        print(f"iter {n:4d} cost {cost:.5f}")
