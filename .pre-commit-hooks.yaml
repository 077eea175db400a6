- id: ddplint
  name: ddplint
  description: Finds the bugs that hang distributed PyTorch jobs
  entry: ddplint
  language: python
  # By name, since `*.sbatch`, `*.slurm`, `*.pbs` and `*.dockerfile` have no type.
  files: (?i)(\.(pyw?|ipynb|(ba)?sh|sbatch|slurm|pbs|dockerfile|ya?ml|json|toml)|(^|/)dockerfile[^/]*)$
  # An edit to a helper can break an unchanged caller, so the whole project is checked.
  pass_filenames: false
  # Notes do not fail the hook, and would otherwise be hidden.
  verbose: true
