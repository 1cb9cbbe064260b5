---
cdiVersion: 0.7.0
kind: example.com/gpu # made up
annotations:
  note: |-
    two
    lines
devices:
  - name: "\x30"
    containerEdits:
      additionalGids: [44]
      deviceNodes:
        - {path: /dev/gpu0, type: c, major: 1, minor: 5, fileMode: 0o660, permissions: 'rw'}
containerEdits:
  env:
  - A=one
    two
  hooks:
  - hookName: createContainer
    path: /bin/true
    timeout: 5
  mounts:
  - hostPath: /a
    containerPath: /b
    options: [ro, bind]
