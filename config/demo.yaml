# A simulated study with planted effects. It needs no download and no file.
output: results/demo
title: Demo on simulated data
note: >-
  Four effects were planted in network A: +1 within community 1, -1 within community 2,
  -1 from community 6 to 4, and +1 from community 3 to 6. Network B shares about 60% of
  its edges.
predictors:
  risk: {label: genetic risk, file: {simulated: scores.tsv}, id: gene, column: risk, kind: z}
responses:
  de:
    label: differential expression
    file: {simulated: scores.tsv}
    id: gene
    column: de
    kind: z
    noise: independent
networks:
  simulated_a: {label: simulated network A, file: {simulated: network_a.tsv}}
  simulated_b: {label: simulated network B, file: {simulated: network_b.tsv}}
enrichment:
  gene_sets:
    simulated_pathways: {label: simulated pathways, file: {simulated: gene_sets.gmt}}
