# Copy this into .gitlab-ci.yml, and set the CI/CD variable ICOUNT_SOURCE to where pip gets icount:
# a wheel, a folder or a git address.
icount:
  image: python:3.11
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0" # the merge base must be in the clone
  before_script:
    # On an image with conda, `conda install -y -c conda-forge valgrind` gives a faster one.
    - apt-get update -qq && apt-get install -qq -y valgrind
    - pip install torch --index-url https://download.pytorch.org/whl/cpu
    - pip install -e . "$ICOUNT_SOURCE"
  script:
    # The first is set where the pipeline runs on the merged result.
    - base=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}
    - icount ab benchmarks --git "$base" HEAD --measure counts -o icount-results --format junit > icount.xml
  after_script:
    - icount report icount-results/b.json --against icount-results/a.json -o icount-results/report.html
  artifacts:
    when: always
    paths: [icount-results]
    reports:
      junit: icount.xml
