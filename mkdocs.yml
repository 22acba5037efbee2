# The manual as a site, built by Zensical.
site_name: ridgeci
site_description: Filaments of a point cloud, with bootstrap confidence bands
copyright: The ridgeci developers, under the BSD 3-Clause License
use_directory_urls: false  # so that the built site can be read from a local directory too

nav:
  - index.md
  - examples.md
  - guide.md
  - method.md
  - coverage.md
  - files.md
  - api.md
  - reference.md
  - deploying.md
  - performance.md
  - architecture.md
  - contributing.md
  - licences.md

theme:
  font: false  # nothing is fetched from another host
  features: [content.code.copy, navigation.footer]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., app]
          options:
            docstring_style: numpy
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            members_order: source
            separate_signature: true
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
