# Copy to .gitlab-ci.yml, and report.sh to ci/report.sh. In the project's CI/CD settings, allow the
# job token to push, and add REPORTGEN_SMTP_PASSWORD as a masked and protected variable.
stages: [test, deploy]

performance:
  stage: test
  image: python:3.12
  variables:
    REPORTGEN_SOURCE: git+https://git.example.com/tools/reportgen.git
    REPORTGEN_INPUT: profiles
    REPORTGEN_ARCHIVE_BRANCH: perf-archive
    REPORTGEN_THRESHOLD: 10%
    REPORTGEN_MAIL_FROM: ci@example.com
    REPORTGEN_SMTP_URL: smtp+starttls://mail.example.com
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
      variables:
        REPORTGEN_MAIL_TO: team@example.com
    # Merge requests are compared with the archive and leave it as it is.
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
      variables:
        REPORTGEN_PUSH: "false"
  before_script:
    - apt-get update -qq
    - apt-get install -y -qq libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0 fonts-dejavu-core
  script:
    # Your own benchmark. Repetitions let reportgen tell a change from noise.
    - mkdir -p profiles
    - for n in 1 2 3; do python3 -m cProfile -o "profiles/run$n.prof" benchmark.py; done
    - REPORTGEN_LINK="$CI_JOB_URL/artifacts/file/perf-report/report.html" bash ci/report.sh
  artifacts:
    when: always
    expose_as: Performance report
    paths: [perf-report/]
    # Where `reportgen record` keeps the profilers' own files, which are not masked.
    exclude: ["perf-report/**/data/**/*"]
    reports:
      junit: perf-report/checks.xml

# A job of its own, as GitLab publishes the pages only of a job that passes.
pages:
  stage: deploy
  image: python:3.12
  dependencies: []
  resource_group: pages
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
      when: always
  script:
    - git fetch --quiet origin perf-archive
    - git archive --prefix=public/ FETCH_HEAD | tar -xf -
  artifacts:
    paths: [public]
