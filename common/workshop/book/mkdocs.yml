# The book that `make book` builds, from the pages that gather.py lays out.
site_name: fibloop
docs_dir: !ENV BOOK_PAGES
use_directory_urls: false # A browser that opens a folder from disk lists its files.

theme:
  name: material
  custom_dir: theme
  font: false # The theme's fonts come from the network.
  features: [header.autohide, navigation.sections, toc.integrate]
extra_css: [book.css]

plugins:
  - search:
      # So that a name is found inside code too. A star belongs to the syntax of a query.
      separator: '[^\w*]+'

hooks: [offline.py, check_links.py]

markdown_extensions:
  - md_in_html
  - sane_lists
  - toc:
      permalink: true
      toc_depth: 2
      # The anchors that GitHub gives, which the pages link to.
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } }
  - pymdownx.highlight:
      linenums_style: pymdownx-inline
  - pymdownx.superfences:
      custom_fences:
        # Not the class "mermaid": the theme would fetch Mermaid from the network for that.
        - name: mermaid
          class: diagram
          format: !!python/name:pymdownx.superfences.fence_div_format

nav:
  - Home: README.md
  - The workshop:
      - Overview: docs/workshop/README.md
      - docs/workshop/setup.md
      - docs/workshop/0-system-calls.md
      - docs/workshop/1-blocking.md
      - docs/workshop/2-generators.md
      - docs/workshop/3-select-scheduler.md
      - docs/workshop/4-fibers.md
      - docs/workshop/5-async-socket.md
      - docs/workshop/6-timers.md
      - docs/workshop/7-promises.md
      - docs/workshop/8-streams.md
      - docs/workshop/9-offloading.md
      - docs/workshop/10-cancellation.md
      - docs/workshop/11-http.md
      - docs/workshop/12-sql.md
      - docs/workshop/13-when-not-to.md
  - Beside the chapters:
      - docs/workshop/own-server.md
      - docs/workshop/2a-your-own-generator.md
      - docs/workshop/4a-your-own-fiber.md
      - docs/workshop/traps.md
      - docs/workshop/instructor.md
  - The servers and their tools:
      - docs/protocol.md
      - docs/capstone.md
      - docs/remote-workers.md
      - docs/check.md
      - docs/timeline.md
      - docs/tracing.md
      - docs/fibbench.md
      - docs/benchmarks.md
  - The library:
      - docs/library.md
      - docs/examples/README.md
      - docs/examples/net/README.md
      - docs/examples/data/README.md
      - docs/limits.md
  - Reference:
      - docs/reference/loop.md
      - docs/reference/async.md
      - docs/reference/io.md
      - docs/reference/work.md
      - docs/reference/explore.md
      - docs/reference/coro.md
      - docs/reference/dns.md
      - docs/reference/tls.md
      - docs/reference/http.md
      - docs/reference/static-files.md
      - docs/reference/http-client.md
      - docs/reference/websocket.md
      - docs/reference/sql.md
      - docs/reference/redis.md
  - The project:
      - docs/architecture.md
      - docs/testing.md
      - CHANGELOG.md
