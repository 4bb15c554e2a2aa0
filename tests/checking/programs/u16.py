import math
import random

random.seed(5)
w_hidden = [[random.uniform(-1, 1) for _ in range(3)] for _ in range(4)]
w_out = [[random.uniform(-1, 1) for _ in range(5)] for _ in range(2)]
RATE = 0.5


def layer(ws, xs):
    return [1 / (1 + math.exp(-sum(w * x for w, x in zip(row, xs + [1])))) for row in ws]


def train_one(x, t):
    h = layer(w_hidden, x)
    o = layer(w_out, h)
    saved = w_out[:]  # needed below for the hidden layer
    d_out = [(oi - ti) * oi * (1 - oi) for oi, ti in zip(o, t)]
    for k, row in enumerate(w_out):
        for j, v in enumerate(h + [1]):
            row[j] -= RATE * d_out[k] * v
    for j, row in enumerate(w_hidden):
        d = h[j] * (1 - h[j]) * sum(d_out[k] * saved[k][j] for k in range(len(o)))
        for i, v in enumerate(x + [1]):
            row[i] -= RATE * d * v


half_adder = [([0, 0], [0, 0]), ([0, 1], [0, 1]), ([1, 0], [0, 1]), ([1, 1], [1, 0])]
for _ in range(4000):
    for x, t in half_adder:
        train_one(x, t)

for x, t in half_adder:
    print(x, [round(v, 2) for v in layer(w_out, layer(w_hidden, x))], t)
