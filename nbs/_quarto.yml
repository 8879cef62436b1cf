project:
  type: website

format:
  html:
    theme: cosmo
    css: styles.css
    toc: true
    code-overflow: wrap
    grid:
      body-width: 950px
      margin-width: 180px

website:
  navbar:
    background: primary
    search: true
  sidebar:
    style: floating
    collapse-level: 1
    contents:
      - index.ipynb
      - section: Manual
        contents: manual/*.ipynb
      - section: Case studies
        contents: cases/*.ipynb
      - section: Guides
        contents: guide/*.ipynb
      - section: Theory
        contents: theory/*.ipynb
      - section: Published rules
        contents: rules/*.ipynb
      - api.ipynb
      - section: Internals
        contents:
          - section: Preprocessing
            contents: preprocessing/*.ipynb
          - section: The default selector
            contents: selection/adaptive/*.ipynb
          - section: The selector's prior
            contents: designs/prior/*.ipynb
          - section: Selecting and comparing
            contents: selection/*.ipynb
          - section: Factor models
            contents: models/*.ipynb
          - section: Time series
            contents: timeseries/*.ipynb
          - section: Plots and reports
            contents: reporting/*.ipynb
          - section: The command
            contents: cli/*.ipynb
          - section: Files
            contents: io/*.ipynb
          - section: Panels
            contents: data/*.ipynb
          - section: Numerics
            contents: numerics/*.ipynb
          - section: Simulation
            contents: designs/*.ipynb
          - section: Utilities
            contents: utils/*.ipynb

metadata-files: [nbdev.yml]
