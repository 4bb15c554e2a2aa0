import numpy as np

np.random.seed(17)
angle = np.random.rand(256) * np.pi
side = np.random.randint(0, 2, 256)
X = np.c_[np.cos(angle) + side, np.sin(angle) * (1 - 2 * side) + 0.5 * side]
X += 0.15 * np.random.randn(256, 2)
y = side.reshape(-1, 1)

W1, b1 = np.random.randn(2, 12) * 0.7, np.zeros(12)
W2, b2 = np.random.randn(12, 8) * 0.4, np.zeros(8)
W3, b3 = np.random.randn(8, 1) * 0.4, np.zeros(1)
LR, BATCH = 0.03, 32

for epoch in range(80):
    for start in range(0, 256, BATCH):
        xb, yb = X[start : start + BATCH], y[start : start + BATCH]
        z1 = xb @ W1 + b1
        a1 = np.maximum(0, z1)
        z2 = a1 @ W2 + b2
        a2 = np.maximum(0, z2)
        p = 1 / (1 + np.exp(-(a2 @ W3 + b3)))

        dz3 = (p - yb) / BATCH
        dz2 = dz3 @ W3.T * (z2 > 0)
        dz1 = dz2 @ W2.T

        W3 -= LR * a2.T @ dz3
        b3 -= LR * dz3.sum(0)
        W2 -= LR * a1.T @ dz2
        b2 -= LR * dz2.sum(0)
        W1 -= LR * xb.T @ dz1
        b1 -= LR * dz1.sum(0)
    if epoch % 20 == 0:
        print(epoch, -np.mean(yb * np.log(p + 1e-9) + (1 - yb) * np.log(1 - p + 1e-9)))
