import numpy as np


def sigmoid(t):
    return 1 / (1 + np.exp(-t))


def sigmoid_prime(t):
    s = sigmoid(t)
    return s * (1 - s)


class NeuralNetwork:
    def __init__(self, x, y):
        self.input, self.y = x, y
        self.weights1 = np.random.randn(x.shape[1], 5)
        self.weights2 = np.random.randn(5, 1)
        self.bias1, self.bias2 = np.zeros(5), np.zeros(1)

    def feedforward(self):
        self.layer1 = sigmoid(np.dot(self.input, self.weights1) + self.bias1)
        self.output = sigmoid(np.dot(self.layer1, self.weights2) + self.bias2)

    def backprop(self, lr=0.15):
        d2 = self.output - self.y
        self.weights2 -= lr * np.dot(self.layer1.T, d2)
        self.bias2 -= lr * d2.sum(0)
        d1 = np.dot(d2, self.weights2.T) * sigmoid_prime(self.layer1)
        self.weights1 -= lr * np.dot(self.input.T, d1)
        self.bias1 -= lr * d1.sum(0)

    def train(self):
        self.feedforward()
        self.backprop()


np.random.seed(8)
X = np.array([[0, 0, 1], [0, 1, 1], [1, 0, 0], [1, 1, 0], [1, 0, 1], [0, 1, 0]], dtype=float)
y = np.array([[0], [1], [1], [0], [1], [1]], dtype=float)
NN = NeuralNetwork(X, y)
for i in range(1500):
    NN.train()
    if i % 300 == 0:
        print("Loss:", -np.mean(y * np.log(NN.output) + (1 - y) * np.log(1 - NN.output)))
