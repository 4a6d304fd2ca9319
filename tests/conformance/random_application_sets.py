"""Seeded random ApplicationSets, and the repository that their generators read."""

import json

FOLDERS = ["apps/cart", "apps/till", "apps/till/patches", "apps/Big_One", "apps/.old", "extra/cart"]
FILES = {
    "sites/east.json": json.dumps({"env": "east", "site": {"live": True, "size": 2000000}}),
    "sites/west.yaml": "env: west\nsite: {live: false, size: 3, zones: [a, b]}\n",
    "sites/deep/north.yaml": "- {env: north, site: {live: yes}}\n- {env: south}\n",
    "sites/deep/empty.yaml": "",
    "odd/words.yaml": "just words\n",
}
CLUSTERS = {"north": {"stage": "prod"}, "South_1": {"stage": "test", "zone": "b"}}
FOLDER_PATTERNS = ["apps/*", "apps/**", "*/cart", "apps/*/*", "{apps,extra}/*", "apps/[^c]*"]
FILE_PATTERNS = ["sites/*.json", "sites/*.yaml", "sites/**/*.yaml", "sites/deep", "./sites/e*"]

# Each is hashed into a name, so that any difference in its text shows.
EXPRESSIONS = [
    ".env",
    ".absent",
    ".absent.inner",
    ".site",
    ".site.size",
    ".site.none.inner",
    ".env.inner",
    '.site.live | default "no"',
    ".env | upper | trunc 3",
    ".absent | lower",
    'index . "absent"',
    "index .path.segments 1",
    "index .site.zones 5",
    'dig "site" "size" 1 .',
    'dig "metadata" "labels" "zone" "a" .',
    'hasKey .values "tier"',
    'index .metadata.labels "zone"',
    ".values.absent",
    'printf "%s-%v-%d-%5s" .env .site.size .site.size "a"',
    "eq .site.size 3",
    'eq .absent "a"',
    "gt (int .site.size) 2",
    'and .env (or .absent "x")',
    'ternary "a" "b" .site.live',
    "toYaml .site",
    "toJson .site",
    "toPrettyJson .site | nindent 2",
    '(fromYaml "a: [1, 2.5]").a',
    'fromYamlArray "a: b"',
    'normalize "A_b..c-"',
    'slugify 9 "Feature/one.two_three"',
    'slugify 9 false "feature one two"',
    'slugify 7 "one two three"',
    'regexReplaceAll "(e+)s" "cheese west" "${1}-"',
    'regexSplit "-+" "a--b-c" 2',
    'splitList "/" "a/b/c" | rest | join "+"',
    'list 1 "a" nil | compact | uniq | toJson',
    'merge (dict "a" "" "b" 1) (dict "a" 2 "b" 2 "c" 3)',
    'mergeOverwrite (dict "a" 1 "b" (dict "c" 1)) (dict "a" "" "b" (dict "d" 2))',
    "keys .site | sortAlpha",
    "quote .env .absent 1",
    'title "a-b c_d" | b64enc',
    'cat (base "a/b/") (dir "a/../b/c") (ext "a.b/c") (substr 1 9 "abc")',
    "len .site",
    "add 1 .site.size | mul 2",
    'urlquery "a b*~/é"',
    "env",
    ".a-b",
    "default 'ab' .env",
]
BLOCKS = [
    "{{ if .site.live }}a{{ else if .env }}b{{ else }}c{{ end }}",
    "{{ range $key, $_ := .site }}{{ $key }}{{ end }}",
    "{{ range .site.zones }} {{- . -}} {{ else }}none{{ end }}",
    "{{ with .absent }}a{{ else }}{{ $n := 1 }}{{ $n = 2 }}{{ $n }}{{ end }}",
    '{{ define "t" }}{{ . }}{{ end }}{{ template "t" "d" }}{{/* note */}}',
    '{{ $d := dict }}{{ $_ := set $d "k" "v" }}{{ $d.k }}',
    "{{ if .env }}a",
]


class Writer:
    def __init__(self, tag, rng, url):
        self.tag, self.rng, self.url = tag, rng, url
        self.is_go = rng.random() < 0.65
        # The parameters that tell the elements apart.
        self.keys = []

    def chance(self, odds):
        return self.rng.random() < odds

    def tag_of(self, name):
        return "{{ ." + name + " }}" if self.is_go else "{{" + name + "}}"

    def values(self, name):
        return {"values": {"tier": f"t-{self.tag_of(name)}"}} if self.chance(0.4) else {}

    def listed(self, key="env", names=("east", "west", "north")):
        self.keys.append(key)
        elements = [{key: name} for name in self.rng.sample(names, self.rng.randint(1, 2))]
        for element in elements:
            if self.chance(0.7 if self.is_go else 0.05):
                parts = {"live": self.chance(0.5), "size": 3, "zones": ["a", "b"], "none": None}
                element["site"] = dict(self.rng.sample(sorted(parts.items()), 3))
            if self.chance(0.2):
                element["values"] = {"tier": self.rng.choice(["gold", ""])}
        if self.chance(0.04):
            elements.append(elements[0])
        if self.chance(0.15):
            return {"list": {"elements": [], "elementsYaml": json.dumps(elements)}}
        return {"list": {"elements": elements}}

    def git(self):
        git = {"repoURL": self.url, "revision": "HEAD"}
        prefix = ""
        if self.chance(0.2):
            git["pathParamPrefix"], prefix = "own", "own."
        if self.chance(0.5):
            git["directories"] = [{"path": self.rng.choice(FOLDER_PATTERNS)}]
            if self.chance(0.3):
                git["directories"].insert(0, {"path": "apps/till", "exclude": True})
            self.keys.append(f"{prefix}path.basenameNormalized")
        else:
            git["files"] = [{"path": self.rng.choice([*FILE_PATTERNS * 3, "odd/*"])}]
            if self.chance(0.6):
                git["files"].append({"path": "*empty*", "exclude": True})
            self.keys.append("env")
        return {"git": git | self.values(f"{prefix}path.basenameNormalized")}

    def clusters(self):
        self.keys.append("nameNormalized")
        selector = self.rng.choice(
            [
                {},
                {"matchLabels": {"stage": "prod"}},
                {"matchExpressions": [{"key": "stage", "operator": "Exists"}]},
            ]
        )
        return {"clusters": {"selector": selector} | self.values("nameNormalized")}

    def matrix(self, level):
        first = self.generator(level + 1)
        if self.chance(0.5):
            names = ["cart", "till", f"x-{self.tag_of(self.keys[-1])}"]
            second = self.listed(f"app{level}", names)
        else:
            second = self.generator(level + 1)
        third = [self.listed("third")] if self.chance(0.03) else []
        return {"matrix": {"generators": [first, second, *third]}}

    def merge(self, level):
        if self.chance(0.5):
            base, key, names = self.clusters(), "name", ("north", "South_1", "gone")
        else:
            base, key, names = self.generator(level + 1), "env", ("east", "west", "north")
        count = len(self.keys)
        later = [self.listed(key, names) for _ in range(self.rng.randint(1, 2))]
        del self.keys[count:]
        return {"merge": {"mergeKeys": [key], "generators": [base, *later]}}

    def generator(self, level):
        if level < 2 and self.chance(0.5 if level == 0 else 0.15):
            generator = self.rng.choice([self.matrix, self.merge])(level)
        else:
            generator = self.rng.choice([self.listed, self.listed, self.git, self.clusters])()
        if self.chance(0.2):
            key = self.rng.choice(["env", "site.live", "site.zones.0", "metadata.labels.stage"])
            operator = self.rng.choice(["In", "NotIn", "NotIn", "Exists", "DoesNotExist"])
            term = {"key": key, "operator": operator}
            if ("In" in operator) != self.chance(0.05):
                term["values"] = ["east", "true", "a", "prod"]
            generator["selector"] = {"matchExpressions": [term]}
        return generator

    def name(self):
        keys = [key for key in dict.fromkeys(self.keys) if self.chance(0.95)]
        parts = [self.tag, *map(self.tag_of, keys)]
        if self.is_go and self.chance(0.15):
            parts.append(self.rng.choice(BLOCKS) + "z")
        elif self.is_go:
            expression = self.rng.choice([*EXPRESSIONS, *[".values", ".site", "."] * 2])
            if expression == "." and "nameNormalized" in self.keys:
                expression = ".metadata"
            parts.append("{{ " + expression + " | toString | sha256sum | trunc 8 }}")
        elif self.chance(0.3):
            names = ["values.tier", "site.size", "path[1]", "metadata.labels.stage", ".env"]
            parts.append(self.tag_of(self.rng.choice(names)) + "z")
        return "-".join(parts)

    def patch(self):
        patches = ["spec: {source: {path: extra/cart}}", "spec: {project: absent}", ""]
        patches += [f"metadata: {{name: {self.tag}-p-{self.tag_of(self.keys[0])} }}"]
        if self.is_go:
            patches += ["{{- if .env }}\nspec:\n  source:\n    path: apps/till\n{{- end }}"] * 3
        if self.chance(0.3):
            patches = [
                "spec: {source: {targetRevision: 1.5}}",
                "spec:\n  source:\n path: a",
                "spec: {destination: {name: north}}",
                "spec: {destination: {name: north, server: null}}",
                "spec: {syncPolicy: {automated: {prune: 'true'}}}",
                "metadata: {labels: {a: b/c}}",
            ]
        return self.rng.choice(patches)

    def spec(self):
        generator = self.generator(0)
        if self.chance(0.15):
            own = {"source": {"repoURL": "", "path": "apps/till"}, "project": "", "destination": {}}
            kind = next(iter(generator))
            generator[kind]["template"] = {"metadata": {}, "spec": own}
        server = "https://kubernetes.default.svc"
        if "nameNormalized" in self.keys:
            server = self.tag_of("server")
        application = {
            "project": "default",
            "source": {"repoURL": self.url, "path": "apps/cart"},
            "destination": {"server": server, "namespace": "default"},
        }
        template = {"metadata": {"name": self.name()}, "spec": application}
        spec = {"goTemplate": self.is_go, "generators": [generator], "template": template}
        if self.is_go and self.chance(0.35):
            spec["goTemplateOptions"] = [self.rng.choice(["missingkey=error", "missingkey=zero"])]
        if self.chance(0.2):
            spec["templatePatch"] = self.patch()
        return spec
