import itertools
import math
import random


class Neuron:
    def __init__(self, n, fn):
        self.w = [random.uniform(-1, 1) for _ in range(n)]
        self.b = random.uniform(-1, 1)
        self.fn = fn

    def fire(self, xs):
        self.xs = xs
        self.y = self.fn(sum(w * x for w, x in zip(self.w, xs)) + self.b)
        return self.y

    def adjust(self, delta, rate):
        self.w = [w - rate * delta * x for w, x in zip(self.w, self.xs)]
        self.b -= rate * delta


class Brain:
    def __init__(self, n_in, n_hidden):
        self.hidden = [Neuron(n_in, math.tanh) for _ in range(n_hidden)]
        self.out = Neuron(n_hidden, lambda z: 1 / (1 + math.exp(-z)))

    def think(self, xs):
        return self.out.fire([h.fire(xs) for h in self.hidden])

    def learn(self, xs, t, rate=0.1):
        p = self.think(xs)
        old = self.out.w
        self.out.adjust(p - t, rate)
        for h, w in zip(self.hidden, old):
            h.adjust((p - t) * w * (1 - h.y * h.y), rate)
        return -math.log(p if t else 1 - p)


random.seed(11)
brain = Brain(3, 5)
table = [(list(b), sum(b) % 2) for b in itertools.product([0, 1], repeat=3)]
for epoch in range(801):
    loss = 0
    for bits, vote in table:
        loss += brain.learn(bits, vote)
    if epoch % 200 == 0:
        print(epoch, loss / 8)
