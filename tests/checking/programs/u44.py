import numpy as np


def predict(x, w1, b1, w2, b2):
    h = np.tanh(x.dot(w1) + b1)
    return h, h.dot(w2) + b2


def get_grads(x, y, w1, b1, w2, b2):
    h, out = predict(x, w1, b1, w2, b2)
    dout = (out - y) / len(x)
    dh = dout.dot(w2.T)
    return x.T.dot(dh), dh.sum(axis=0), h.T.dot(dout), dout.sum()


np.random.seed(23)
X = np.random.randn(200, 3)
Y = np.stack([np.tanh(X[:, 0] - X[:, 1]), 0.3 * X[:, 2] + 0.5], axis=1)
w1, b1 = np.random.randn(3, 7) * 0.4, np.zeros(7)
w2, b2 = np.random.randn(7, 2) * 0.4, np.zeros(2)
lr = 0.03

for it in range(1000):
    pick = np.random.randint(0, 200, 20)
    dw1, db1, dw2, db2 = get_grads(X[pick], Y[pick], w1, b1, w2, b2)
    w1 -= lr * dw1
    b1 -= lr * db1
    w2 -= lr * dw2
    b2 -= lr * db2
    if it % 200 == 0:
        print(it, np.mean((predict(X, w1, b1, w2, b2)[1] - Y) ** 2))
