# Refreshes the tree every month. Before the first run:
#   - in site_config.yaml, name a current source, the bucket and the distribution;
#   - set these repository variables:
#       GEOPUBLISH_PACKAGE  what pip installs: git+URL@COMMIT of geopublish, or a wheel's path
#       AWS_ROLE_ARN        a role that trusts this repository and has the stack's SyncPolicy
#       AWS_REGION          the bucket's region
#       SITE_URL            the URL above ip/
name: geopublish

on:
  schedule:
    - cron: "17 4 3 * *"  # on the 3rd, when the month's databases are out
  workflow_dispatch:

concurrency:
  group: geopublish
  cancel-in-progress: false

permissions:
  contents: read
  id-token: write

jobs:
  refresh:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    env:
{% raw %}
      PACKAGE: ${{ vars.GEOPUBLISH_PACKAGE }}
      SITE_URL: ${{ vars.SITE_URL }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install "$PACKAGE"
{% endraw %}
      - run: geopublish build{{ flags }}
{% raw %}
        env:
          LICENCE_KEY: ${{ secrets.LICENCE_KEY }}  # for a source URL that holds ${LICENCE_KEY}
{% endraw %}
      - run: geopublish verify{{ flags }}
{% raw %}
      - uses: aws-actions/configure-aws-credentials@v4
        with:
          role-to-assume: ${{ vars.AWS_ROLE_ARN }}
          aws-region: ${{ vars.AWS_REGION }}
{% endraw %}
      - run: geopublish sync --wait{{ flags }}
      - run: geopublish verify --url "$SITE_URL"{{ flags }}
