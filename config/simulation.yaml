# Figures 2 and 3 of Zhen and Du.
output: results/simulation
simulation:
  sizes: [100, 200, 300, 400, 500, 600, 700, 800, 900, 1000]
  communities: [2, 3, 4]
  replicates: 200
  between: 0.5 # edge probabilities between communities are U(0, between), as in the paper's text
  chunk: 50 # replicates in one job
