import math
import random

random.seed(2)
NI, NH, NO = 2, 5, 2
V = [[random.uniform(-0.7, 0.7) for j in range(NH)] for i in range(NI)]
W = [[random.uniform(-0.7, 0.7) for k in range(NO)] for j in range(NH)]
c = [0.0] * NH
d = [0.0] * NO

# polar -> cartesian
samples = []
for _ in range(40):
    r, a = random.random(), random.uniform(0, 1.5)
    samples.append(([r, a], [r * math.cos(a), r * math.sin(a)]))

alpha = 0.05
for epoch in range(300):
    random.shuffle(samples)
    sse = 0.0
    for x, t in samples:
        hid = [math.tanh(c[j] + sum(x[i] * V[i][j] for i in range(NI))) for j in range(NH)]
        out = [d[k] + sum(hid[j] * W[j][k] for j in range(NH)) for k in range(NO)]
        e = [t[k] - out[k] for k in range(NO)]
        sse += 0.5 * sum(v * v for v in e)
        for j in range(NH):
            back = 0.0
            for k in range(NO):
                back += e[k] * W[j][k]
                W[j][k] += alpha * e[k] * hid[j]
            back *= 1 - hid[j] ** 2
            c[j] += alpha * back
            for i in range(NI):
                V[i][j] += alpha * back * x[i]
        for k in range(NO):
            d[k] += alpha * e[k]
    if epoch % 50 == 0:
        print(epoch, round(sse, 5))
