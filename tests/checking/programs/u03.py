import numpy as np

np.random.seed(10)
X = np.random.uniform(-1, 1, (40, 3))
Y = np.c_[X[:, 0] * X[:, 1], 0.7 * np.sin(2 * X[:, 2])]

sizes = [3, 7, 5, 2]
Ws = [np.random.randn(m, n) * 0.6 for m, n in zip(sizes, sizes[1:])]
bs = [np.zeros(n) for n in sizes[1:]]
lr = 0.2


def slope(l, inp):
    return 1 - np.tanh(inp @ Ws[l] + bs[l]) ** 2


for epoch in range(2000):
    acts = [X]
    for W, b in zip(Ws, bs):
        acts.append(np.tanh(acts[-1] @ W + b))
    if epoch % 400 == 0:
        print("mse", np.mean((acts[-1] - Y) ** 2))

    err = (acts[-1] - Y) / len(X)
    for l in (2, 1, 0):
        local = err * slope(l, acts[l])
        Ws[l] -= lr * acts[l].T @ local
        bs[l] -= lr * local.sum(axis=0)
        err = (err * slope(l, acts[l])) @ Ws[l].T
