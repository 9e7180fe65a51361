agent: {command: "curl --silent --show-error http://site.test:8080/"}
allow-hosts: ["site.test:8080"]
when: Fetch it.
trials: 1
checks: [contains: found]
