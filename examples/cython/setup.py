"""Build frames.pyx with ``python setup.py build_ext --inplace``. It links to nothing."""

from Cython.Build import cythonize
from setuptools import Extension, setup

import manifoldc

extension = Extension("frames", ["frames.pyx"], include_dirs=[manifoldc.get_include()])
setup(ext_modules=cythonize(extension, language_level=3))
