# `mkdocs build` writes the manual into site/, and fails on a broken link or anchor. It needs the `docs` extra.
site_name: humwatch
site_description: Tells from a transformer's vibration whether it is healthy
strict: true
use_directory_urls: false
hooks: [docs/mkdocs_hooks.py]
exclude_docs: |
  *.py
  __pycache__/
watch: [README.md, CHANGELOG.md]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  # The theme's own fonts would come from the network.
  font: false
  features: [navigation.footer, navigation.sections]

extra_css: [manual.css]

markdown_extensions:
  - attr_list
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
      # The same anchors as on a code host.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

nav:
  - Start: index.md
  - Guides:
      - guides/try.md
      - guides/recordings.md
      - guides/bench.md
      - guides/commission.md
      - guides/alarm.md
      - guides/python.md
  - Reference:
      - glossary.md
      - commands.md
      - settings.md
      - hardware.md
      - tags.md
      - monitor.md
      - console.md
      - results.md
      - alarms.md
      - recording.md
      - history.md
      - plant-outputs.md
      - fleet.md
      - files.md
      - archives.md
      - methods.md
      - baseline.md
      - training.md
      - bench.md
      - papers.md
      - simulator.md
      - python.md
      - signal-processing.md
  - The project:
      - accuracy.md
      - benchmarks.md
      - development.md
      - Overview and limits: overview.md
      - changelog.md
