# The fields of an Ignition config of spec 3.5, which has all those of the earlier 3.x. A leaf names a type, and a list
# holds the shape of its items.
ignition:
  version: string
  config:
    replace: &resource
      compression: string
      httpHeaders: [{name: string, value: string}]
      source: string
      verification: {hash: string}
    merge: [*resource]
  proxy: {httpProxy: string, httpsProxy: string, noProxy: [string]}
  security: {tls: {certificateAuthorities: [*resource]}}
  timeouts: {httpResponseHeaders: integer, httpTotal: integer}
kernelArguments: {shouldExist: [string], shouldNotExist: [string]}
passwd:
  groups: [{gid: integer, name: string, passwordHash: string, shouldExist: boolean, system: boolean}]
  users:
    - gecos: string
      groups: [string]
      homeDir: string
      name: string
      noCreateHome: boolean
      noLogInit: boolean
      noUserGroup: boolean
      passwordHash: string
      primaryGroup: string
      shell: string
      shouldExist: boolean
      sshAuthorizedKeys: [string]
      system: boolean
      uid: integer
storage:
  directories:
    - {path: string, mode: integer, overwrite: boolean, user: &owner {id: integer, name: string}, group: *owner}
  files:
    - {path: string, mode: integer, overwrite: boolean, user: *owner, group: *owner, contents: *resource, append: [*resource]}
  links:
    - {path: string, target: string, hard: boolean, overwrite: boolean, user: *owner, group: *owner}
  disks:
    - device: string
      wipeTable: boolean
      partitions:
        - guid: string
          label: string
          number: integer
          resize: boolean
          shouldExist: boolean
          sizeMiB: integer
          startMiB: integer
          typeGuid: string
          wipePartitionEntry: boolean
  filesystems:
    - device: string
      format: string
      label: string
      mountOptions: [string]
      options: [string]
      path: string
      uuid: string
      wipeFilesystem: boolean
  luks:
    - cex: {enabled: boolean}
      clevis:
        custom: {config: string, needsNetwork: boolean, pin: string}
        tang: [{advertisement: string, thumbprint: string, url: string}]
        threshold: integer
        tpm2: boolean
      device: string
      discard: boolean
      keyFile: *resource
      label: string
      name: string
      openOptions: [string]
      options: [string]
      uuid: string
      wipeVolume: boolean
  raid: [{devices: [string], level: string, name: string, options: [string], spares: integer}]
systemd:
  units:
    - {name: string, contents: string, enabled: boolean, mask: boolean, dropins: [{name: string, contents: string}]}
