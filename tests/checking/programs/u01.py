import numpy as np


class FCLayer:
    def __init__(self, n_in, n_out):
        self.weights = np.random.rand(n_in, n_out) - 0.5
        self.bias = np.random.rand(1, n_out) - 0.5

    def forward(self, data):
        self.input = data
        return np.dot(data, self.weights) + self.bias

    def backward(self, output_error, rate):
        input_error = np.dot(output_error, self.weights.T)
        self.weights -= rate * np.dot(self.input.T, output_error)
        self.bias -= rate * output_error
        return input_error


class Tanh:
    def forward(self, data):
        self.input = data
        return np.tanh(data)

    def backward(self, output_error, rate):
        return (1 - np.tanh(self.input) ** 2) * output_error


def mse(y_true, y_pred):
    return np.mean(np.power(y_true - y_pred, 2))


def mse_prime(y_true, y_pred):
    return 2 * (y_pred - y_true) / y_true.size


x_train = np.array([[[0, 0]], [[0, 1]], [[1, 0]], [[1, 1]]])
y_train = np.array([[[0]], [[1]], [[1]], [[0]]])
net = [FCLayer(2, 3), Tanh(), FCLayer(3, 1), Tanh()]

for epoch in range(1000):
    err = 0
    for x, y in zip(x_train, y_train):
        out = x
        for layer in net:
            out = layer.forward(out)
        err += mse(y, out)
        grad = mse_prime(y, out)
        for layer in reversed(net):
            grad = layer.backward(grad, 0.1)
    if (epoch + 1) % 200 == 0:
        print("epoch %d error=%f" % (epoch + 1, err / len(x_train)))
