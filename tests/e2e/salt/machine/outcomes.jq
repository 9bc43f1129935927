# From the JSON of a state run, a line for each state: its ID, its outcome, and what it said.
[.local[]] | sort_by(.__run_num__)[]
| (if .result == null then "would" elif .result == false then "failed" elif .changes == {} then "same" else "changed" end) as $outcome
| "\(.__id__) \($outcome) \([.comment, .changes] | tojson)"
