# conda env create -f environment.yml
# Python comes from conda-forge. The packages are listed once, in pyproject.toml, and pip installs them.
name: reidlab
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - pip
  - pip:
      - --editable .[test]
