"""Someone else's backprop: their code -> observed steps -> recognised network -> diagnosis.

instrument, trace, state, candidates, recognise, targets and observe run beside the user's code, in NumPy
alone. They produce an Observation, which fit, diagnose and judge turn into a Check.
"""
