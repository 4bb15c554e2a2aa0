import numpy as np


class TwoLayerNet:
    def __init__(self, n_in, n_hid, n_out):
        self.W1 = np.random.randn(n_in, n_hid)
        self.b1 = np.zeros((1, n_hid))
        self.W2 = np.random.randn(n_hid, n_out)
        self.b2 = np.zeros((1, n_out))

    @staticmethod
    def sigmoid(s):
        return 1 / (1 + np.exp(-s))

    def forward(self, X):
        self.h = self.sigmoid(X @ self.W1 + self.b1)
        return self.sigmoid(self.h @ self.W2 + self.b2)

    def backward(self, X, y, o, lr):
        # output layer
        o_delta = (o - y) * o * (1 - o)
        self.W2 -= lr * self.h.T @ o_delta
        self.b2 -= lr * o_delta.sum(axis=0, keepdims=True)
        # hidden layer
        h_delta = o_delta @ self.W2.T * self.h * (1 - self.h)
        self.W1 -= lr * X.T @ h_delta
        self.b1 -= lr * h_delta.sum(axis=0, keepdims=True)

    def train(self, X, y, epochs, lr):
        for epoch in range(epochs):
            o = self.forward(X)
            self.backward(X, y, o, lr)
            if epoch % 1000 == 0:
                print(f"Epoch {epoch}, Loss: {np.mean(np.square(y - o))}")


X = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
y = np.array([[0], [1], [1], [0]])
nn = TwoLayerNet(2, 4, 1)
nn.train(X, y, 5000, 0.1)
print(nn.forward(X))
