project('classify', 'c')

shapes = custom_target(
  input: '../../demo/shapes.onnx',
  output: ['shapes.c', 'shapes.h', 'shapes.plan'],
  depfile: 'shapes.d',
  command: [find_program('clcc', native: true), '@INPUT@', '-t', 'bifrost', '-o', '@OUTDIR@', '--depfile', '@DEPFILE@'],
)
executable('classify', 'classify.c', shapes, dependencies: dependency('clcc'))
