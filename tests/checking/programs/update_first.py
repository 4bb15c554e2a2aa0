import numpy as np

generator = np.random.default_rng()
points = generator.normal(size=(9, 3))
wanted = generator.random((9, 2))
lower, upper = generator.normal(size=(3, 4)), generator.normal(size=(4, 2))

while True:
    middle = np.tanh(points @ lower)
    miss = middle @ upper - wanted
    upper -= 0.01 * middle.T @ miss
    lower -= 0.01 * points.T @ (miss @ upper.T * (1 - middle**2))
    print(np.mean(miss**2))
