import numpy as np


def softmax(z):
    e = np.exp(z - np.max(z))
    return e / e.sum(axis=0)


class Classifier:
    def __init__(self, d, h, k):
        self.w1 = np.random.randn(d, h) * 0.4
        self.b1 = np.zeros(h)
        self.w2 = np.random.randn(h, k) * 0.4
        self.b2 = np.zeros(k)

    def forward(self, x):
        self.hid = 1 / (1 + np.exp(-(x @ self.w1 + self.b1)))
        return softmax(self.hid @ self.w2 + self.b2)

    def train_step(self, x, t, lr):
        out = self.forward(x)
        d2 = (out - t) / x.shape[0]
        d1 = d2 @ self.w2.T * self.hid * (1 - self.hid)
        self.w2 -= lr * self.hid.T @ d2
        self.b2 -= lr * d2.sum(axis=0)
        self.w1 -= lr * x.T @ d1
        self.b1 -= lr * d1.sum(axis=0)
        return -np.sum(t * np.log(out + 1e-10)) / x.shape[0]


np.random.seed(2)
y = np.repeat([0, 1, 2], 30)
X = np.array([[0, -2], [2, 2], [-2, 2]])[y] + np.random.randn(90, 2)
T = np.eye(3)[y]
clf = Classifier(2, 5, 3)
for epoch in range(200):
    loss = clf.train_step(X, T, 0.05)
    if epoch % 40 == 0:
        print("loss", loss)
