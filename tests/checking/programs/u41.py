from pathlib import Path

import numpy as np


def load():
    data = np.loadtxt(Path(__file__).with_name("houses.csv"), delimiter=",", skiprows=1)
    data = (data - data.mean(axis=0)) / data.std(axis=0)
    return data[:, :3], data[:, 3:]


def loss_and_gradients(p, X, y):
    hidden = np.tanh(X @ p["w1"] + p["b1"])
    pred = hidden @ p["w2"] + p["b2"]
    d_pred = 2 * (pred - y) / len(X)
    d_hidden = d_pred @ p["w2"].T * (1 - hidden**2)
    grads = {
        "w2": hidden.T @ d_pred,
        "b2": d_pred.mean(axis=0),
        "w1": X.T @ d_hidden,
        "b1": d_hidden.mean(axis=0),
    }
    return np.mean((pred - y) ** 2), grads


def main():
    X, y = load()
    rng = np.random.default_rng(1)
    p = {
        "w1": rng.normal(0, 0.5, (3, 6)),
        "b1": np.zeros(6),
        "w2": rng.normal(0, 0.5, (6, 1)),
        "b2": np.zeros(1),
    }
    for epoch in range(1, 801):
        loss, grads = loss_and_gradients(p, X, y)
        for key in p:
            p[key] -= 0.05 * grads[key]
        if epoch % 200 == 0:
            print(f"[{epoch}] mse = {loss:.4f}")


if __name__ == "__main__":
    main()
