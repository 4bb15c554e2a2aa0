import numpy as np

rng = np.random.default_rng(12)
X = rng.uniform(-2, 2, (500, 3)).astype(np.float32)
y = (np.sin(X[:, :1]) + 0.5 * X[:, 1:2] * X[:, 2:]).astype(np.float32)
X_tr, X_val, y_tr, y_val = X[:400], X[400:], y[:400], y[400:]


def init(sizes):
    out = []
    for m, n in zip(sizes, sizes[1:]):
        out.append((rng.standard_normal((m, n)) * np.sqrt(2 / m)).astype(np.float32))
        out.append(np.zeros(n, dtype=np.float32))
    return out


def forward(params, x):
    W1, b1, W2, b2, W3, b3 = params
    h1 = np.maximum(x @ W1 + b1, 0)
    h2 = np.maximum(h1 @ W2 + b2, 0)
    return h1, h2, h2 @ W3 + b3


def gradients(params, x, t):
    h1, h2, pred = forward(params, x)
    g3 = 2 * (pred - t) / len(x)
    g2 = (g3 @ params[4].T) * (h2 > 0)
    g1 = (g2 @ params[2].T) * (h1 > 0)
    return [x.T @ g1, g1.sum(0), h1.T @ g2, g2.sum(0), h2.T @ g3, g3.sum(0)]


def main():
    params = init([3, 24, 12, 1])
    lr = 0.03
    for epoch in range(60):
        order = rng.permutation(len(X_tr))
        for s in range(0, len(order), 32):
            xb, yb = X_tr[order[s : s + 32]], y_tr[order[s : s + 32]]
            grads = gradients(params, xb, yb)
            for p, g in zip(params, grads):
                p -= lr * g
        lr *= 0.98
        if epoch % 10 == 0:
            val = np.mean((forward(params, X_val)[2] - y_val) ** 2)
            print(f"epoch {epoch:3d}  lr {lr:.4f}  val mse {val:.4f}")


if __name__ == "__main__":
    main()
