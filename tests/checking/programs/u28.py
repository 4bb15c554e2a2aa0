import math
import random


def sig(x):
    return 1 / (1 + math.exp(-x))


# weight and height, shifted and scaled
people = [(-0.2, -0.1, 1), (2.5, 0.6, 0), (1.7, 0.4, 0), (-1.5, -0.6, 1)]

random.seed(7)
w1, w2, w3, w4, w5, w6 = [random.gauss(0, 1) for _ in range(6)]
b1 = b2 = b3 = 0.0
rate = 0.1

for epoch in range(1000):
    total = 0
    for weight, height, label in people:
        h1 = sig(w1 * weight + w2 * height + b1)
        h2 = sig(w3 * weight + w4 * height + b2)
        o = sig(w5 * h1 + w6 * h2 + b3)
        total += (label - o) ** 2

        d_o = -2 * (label - o) * o * (1 - o)
        d_h1 = d_o * w5 * h1 * (1 - h1)
        d_h2 = d_o * w6 * h2 * (1 - h2)

        w1 -= rate * d_h1 * weight
        w2 -= rate * d_h1 * height
        b1 -= rate * d_h1
        w3 -= rate * d_h2 * weight
        w4 -= rate * d_h2 * height
        b2 -= rate * d_h2
        w5 -= rate * d_o * h1
        w6 -= rate * d_o * h2
        b3 -= rate * d_o
    if epoch % 100 == 0:
        print("Epoch %d loss: %.3f" % (epoch, total / 4))
