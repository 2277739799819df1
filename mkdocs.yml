site_name: Koog for Python
site_description: An agent framework whose runs survive a crash without doing finished work twice.
exclude_docs: examples/
validation:
  omitted_files: warn
  anchors: warn
  unrecognized_links: warn

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections, navigation.footer]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default }
    - { media: "(prefers-color-scheme: dark)", scheme: slate }

markdown_extensions:
  - toc: { permalink: true, toc_depth: 3 }
  - pymdownx.snippets: { check_paths: true }
  - pymdownx.superfences:
      custom_fences:
        - name: mermaid
          class: mermaid
          format: !!python/name:pymdownx.superfences.fence_code_format

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [kernel/src, plugins/*/src]
          options:
            filters: ["!^_"]
            members_order: source
            merge_init_into_class: true
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            docstring_options: { warn_missing_types: false, warn_unknown_params: false }

nav:
  - index.md
  - Tutorial:
      - tutorial.md
      - tutorial-shipping.md
      - coming-from-others.md
      - coming-from-koog.md
  - Guides to building:
      - agents.md
      - tools.md
      - sessions.md
      - conversations.md
      - waiting.md
      - events.md
      - graphs.md
      - strategies.md
      - delegation.md
      - agent-file.md
      - cli.md
      - examples.md
  - Guides to models:
      - providers.md
      - model-settings.md
      - openai.md
      - clouds.md
      - local-models.md
      - routing.md
      - cost.md
  - Guides to tools and context:
      - files.md
      - shell.md
      - code.md
      - chat.md
      - mcp.md
      - skills.md
      - compaction.md
      - retrieval.md
      - memory.md
  - Guides to production:
      - durability.md
      - stores.md
      - supervisor.md
      - serving.md
      - serving-waits.md
      - chat-clients.md
      - chat-interfaces.md
      - a2a.md
      - editors.md
      - deployment.md
      - testing.md
      - evals.md
      - inspector.md
      - tracing.md
      - guardrails.md
      - security.md
      - performance.md
  - Guides to extending:
      - writing-plugins.md
      - writing-providers.md
      - architecture.md
      - contributing.md
  - Reference:
      - rules-runs.md
      - rules-tools.md
      - rules-replay.md
      - rules-stores.md
      - rules-providers.md
      - rules-folders.md
      - rules-context.md
      - rules-serving.md
      - rules-protocols.md
      - rules-fleets.md
      - rules-evals.md
      - reference-cli.md
      - journal-format.md
      - plugins.md
      - reference.md
      - reference-plugins.md
