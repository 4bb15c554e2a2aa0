import numpy as np


def expit(x):
    return 1 / (1 + np.e**-x)


class SimpleNet:
    def __init__(self, no_in, no_hidden, no_out, learning_rate):
        self.learning_rate = learning_rate
        self.w_in = np.random.uniform(-1, 1, (no_hidden, no_in))
        self.w_out = np.random.uniform(-1, 1, (no_out, no_hidden))

    def train_single(self, vector, target):
        vector = np.array(vector, ndmin=2).T
        target = np.array(target, ndmin=2).T
        hidden = expit(self.w_in @ vector)
        output = expit(self.w_out @ hidden)

        output_errors = target - output
        hidden_errors = self.w_out.T @ output_errors
        self.w_out += self.learning_rate * (output_errors * output * (1 - output)) @ hidden.T
        self.w_in += self.learning_rate * (hidden_errors * hidden * (1 - hidden)) @ vector.T

    def run(self, vector):
        return expit(self.w_out @ expit(self.w_in @ vector))


np.random.seed(14)
labels = np.random.randint(3, size=120)
data = np.random.randn(3, 4)[labels] + 0.4 * np.random.randn(120, 4)
targets = np.where(np.arange(3) == labels[:, None], 0.99, 0.01)

net = SimpleNet(4, 7, 3, 0.2)
for epoch in range(20):
    for i in range(100):
        net.train_single(data[i], targets[i])
    right = sum(net.run(data[i]).argmax() == labels[i] for i in range(100, 120))
    print("epoch", epoch, "held out", right / 20)
