directives = [
  '-Xlanguage_level=3',
  '-Xboundscheck=' + (get_option('boundscheck') ? 'True' : 'False'),
  '-Xwraparound=False',
  '-Xcdivision=True',
  '-Xinitializedcheck=False',
]

kernels = [
  'blas',
  'frontal',
  'ordering',
  'digits',
  'gram',
  'packed',
  'meiosis',
  'pedigree',
]

foreach kernel : kernels
  python.extension_module(
    kernel,
    kernel + '.pyx',
    cython_args: directives,
    include_directories: include_directories('.'),
    install: true,
    subdir: 'genopred/kernels',
  )
endforeach

python.install_sources('__init__.py', subdir: 'genopred/kernels')
