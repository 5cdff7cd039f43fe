"""The networks that the papers compare themselves with. Their weights are not shipped.

Their layer sizes are chosen to meet the published parameter counts. The FDTNs and PGP have L1 in their loss,
which clears the haze that MSE leaves on a black ground.
"""
