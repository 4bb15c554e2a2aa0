import numpy as np


def sigm(v):
    return 1.0 / (1.0 + np.exp(-v))


gen = np.random.default_rng(19)
X = gen.normal(size=(100, 4))
T = np.eye(3)[np.digitize(X[:, 0] + X[:, 1] - X[:, 2], [-0.8, 0.8])]

HID = 6
Win, a = gen.normal(size=(4, HID)), np.zeros(HID)
B, b = gen.normal(size=(HID, HID)), np.zeros(HID)
C, c = gen.normal(size=(HID, 3)), np.zeros(3)

epoch = 0
while epoch < 1200:
    h1 = sigm(X @ Win + a)
    h2 = sigm(h1 @ B + b)
    ex = np.exp(h2 @ C + c)
    out = ex / ex.sum(1)[:, None]

    e3 = (out - T) / 100
    e2 = (e3 @ C.T) * h2 * (1 - h2)
    e1 = (e2 @ B) * h1 * (1 - h1)

    for weight, bias, inp, e in ((Win, a, X, e1), (B, b, h1, e2), (C, c, h2, e3)):
        weight -= 0.4 * inp.T @ e
        bias -= 0.4 * e.sum(0)
    if epoch % 300 == 0:
        print(epoch, -(T * np.log(out)).sum() / 100)
    epoch += 1
