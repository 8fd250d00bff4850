site_name: leastwise
site_description: Fast, exact least squares for Python
exclude_docs: "*.py"
hooks: [docs/site_hooks.py]
validation:
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections, navigation.footer]

extra_css: [wide.css]

markdown_extensions:
  - pymdownx.arithmatex: { generic: true }
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            docstring_style: numpy
            docstring_section_style: list
            # The parameters' types are in the docstrings, in words.
            docstring_options: { warn_missing_types: false }
            extensions: [docs/numpydoc_sections.py]
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            separate_signature: true
            show_bases: false
            show_labels: false
            show_root_heading: true
            show_source: false

nav:
  - Start:
      - Overview: index.md
      - installing.md
      - Tutorial: tutorial.md
      - migrating.md
  - Guide:
      - rolling.md
      - regression.md
      - inputs.md
      - results.md
      - data.md
      - streams.md
      - restrictions.md
      - curves.md
      - lstsq.md
      - switching.md
      - polars.md
      - dask.md
  - Recipes:
      - Finance: recipes.md
      - Science: science.md
  - Reference:
      - api.md
      - glossary.md
      - accuracy.md
      - performance.md
      - changelog.md
  - Development:
      - architecture.md
      - contributing.md
