site_name: Agentic
docs_dir: ..
site_dir: ../../.tools/manual
dev_addr: 127.0.0.1:8601
use_directory_urls: false
hooks: [hooks.py]
theme:
  name: readthedocs
  highlightjs: false  # It would come from a CDN.
markdown_extensions: [tables, fenced_code]
validation:
  anchors: warn
  omitted_files: warn
