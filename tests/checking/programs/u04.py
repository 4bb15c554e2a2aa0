import numpy as np


def act(z):
    return 1 / (1 + np.exp(-z))


def cross_entropy(p, t):
    return float(-np.sum(t * np.log(p) + (1 - t) * np.log(1 - p)))


np.random.seed(15)
train = []
for _ in range(45):
    v = np.random.randn(4, 1)
    train.append((v, (v[:3] + v[3] > 0).astype(float)))

W1, B1 = np.random.randn(3, 4), np.zeros((3, 1))
W2, B2 = np.random.randn(3, 3), np.zeros((3, 1))
rate = 0.2

for epoch in range(100):
    running = 0
    for x, t in train:
        a1 = act(W1 @ x + B1)
        a2 = act(W2 @ a1 + B2)
        running += cross_entropy(a2, t)

        delta2 = (a2 - t) * a2 * (1 - a2)
        delta1 = (W2 @ delta2) * a1 * (1 - a1)
        W2 -= rate * delta2 @ a1.T
        B2 -= rate * delta2
        W1 -= rate * delta1 @ x.T
        B1 -= rate * delta1
    if epoch % 20 == 0:
        print("epoch", epoch, "cross entropy", running / len(train))
