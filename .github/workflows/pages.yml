name: Publish the book

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

concurrency: pages

jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    permissions:
      contents: read
      pages: read
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: actions/cache@v5
        with:
          path: build/cache
          key: results-${{ hashFiles('constraints.txt', 'tokengeo/**', 'book/tokengeo_book/**') }}
      - id: pages
        uses: actions/configure-pages@v6
      - run: make book
        env:
          TOKENGEO_SITE: ${{ steps.pages.outputs.base_url }}  # pages then link to the repository and to Colab
          PIP_NO_CACHE_DIR: "1"  # torch's wheels would take the runner's disk twice
      - uses: actions/upload-pages-artifact@v5
        with:
          path: build/html
      - uses: actions/upload-artifact@v7
        with:
          name: notebooks
          path: build/html/notebooks/*.ipynb

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v5

  # Colab opens notebooks from a repository, and not from a site. This branch holds nothing else, and has no history.
  colab:
    needs: publish
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: notebooks
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh auth setup-git
          git init --quiet --initial-branch colab
          git add .
          git -c user.name="github-actions[bot]" -c user.email="github-actions[bot]@users.noreply.github.com" \
            commit --quiet --message "The book's notebooks at $GITHUB_SHA"
          git push --force "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" colab
