project:
  output-dir: _docs

website:
  title: "factornb"
  site-url: "/"
  description: "Choose the number of factors from eigenvalues"
  repo-branch: main
  repo-url: ""

format-links:
  - html
  - format: commonmark
    text: Markdown
