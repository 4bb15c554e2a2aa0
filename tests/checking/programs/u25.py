import math

# my first network: is x inside (-1, 1)?
examples = [(-2.0, 0), (-1.5, 0), (-0.5, 1), (0.1, 1), (0.6, 1), (1.4, 0), (2.0, 0)]

wa, ba = 0.6, 0.2
wb, bb = -0.4, 0.3
va, vb, c = 0.5, 0.35, -0.1
step = 0.05

for round_ in range(300):
    cost = 0
    for x, target in examples:
        n1 = math.tanh(wa * x + ba)
        n2 = math.tanh(wb * x + bb)
        guess = 1 / (1 + math.exp(-(va * n1 + vb * n2 + c)))
        miss = target - guess
        cost += miss**2

        g = miss * guess * (1 - guess)
        g1 = g * va * (1 - n1**2)
        g2 = g * vb * (1 - n2**2)
        va = va - step * g * n1
        vb = vb - step * g * n2
        c = c - step * g
        wa = wa - step * g1 * x
        ba = ba - step * g1
        wb = wb - step * g2 * x
        bb = bb - step * g2
    if round_ % 50 == 0:
        print("cost", cost)
