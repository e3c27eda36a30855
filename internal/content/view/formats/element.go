package formats

import "strings"

// elementKind is a set of flags that say how an element is read.
type elementKind uint16

const (
	block    elementKind = 1 << iota // ends a word
	inline                           // does not end a word, even in XML, where unknown elements do
	void                             // has no end tag
	rawText                          // holds no tags
	script                           // raw text that is code or data
	style                            // raw text that is CSS
	fallback                         // raw text that is markup to a client without frames or scripts
	foreign                          // svg and math
	root                             // html and body
	metadata                         // does not begin the body
	tabular                          // a table, or a group of rows, a row or a cell of one

	// ordinary holds the kinds that do not change how what follows is read.
	ordinary = block | inline | void | metadata | tabular
)

var elementNames = map[elementKind]string{
	block: `address article aside blockquote br button caption center dd desc details dialog dir div dl dt
		fieldset figcaption figure footer form frameset h1 h2 h3 h4 h5 h6 head header hgroup hr legend li
		listing main menu nav ol optgroup option p pre rp rt search section select summary table tbody td
		template text tfoot th thead tr ul html body title textarea xmp plaintext iframe noembed noframes`,
	inline: `a abbr acronym b bdi bdo big cite code del dfn em emphasis font hi i ins kbd mark nobr q s samp small
		span strike strong sub sup tspan tt u var wbr`,
	void:     "area base br col embed hr img input link meta param source track wbr",
	rawText:  "script style title textarea xmp plaintext iframe noembed noframes noscript",
	script:   "script",
	style:    "style",
	fallback: "iframe noembed noframes noscript",
	foreign:  "svg math",
	tabular:  "table thead tbody tfoot tr td th",
	root:     "html body",
	metadata: "html head base link meta noframes noscript script style template title",
}

// A nameKey is a name of up to maxKeyedName letters and digits as one number,
// whatever its case. It can be worked out while the name is being read.
type nameKey uint64

const maxKeyedName = 10

// nameCodes holds six bits for each letter and digit, and 0 for other bytes.
var nameCodes = func() (codes [256]uint8) {
	for i, c := range "abcdefghijklmnopqrstuvwxyz0123456789" {
		codes[c] = uint8(i + 1)
		if c >= 'a' {
			codes[c-0x20] = uint8(i + 1)
		}
	}
	return codes
}()

// scanKey returns the key of the letters and digits at i, and their end.
func scanKey(b []byte, i int) (key nameKey, end int) {
	for ; i < len(b) && nameCodes[b[i]] != 0; i++ {
		key = key<<6 | nameKey(nameCodes[b[i]])
	}
	return key, i
}

// elements is a hash table with open addressing. Every tag is looked up in it, and
// it is several times faster than a map.
var elements = func() (table [tableSize]element) {
	for kind, names := range elementNames {
		for name := range strings.FieldsSeq(names) {
			key, _ := scanKey([]byte(name), 0)
			e := key.findIn(&table)
			e.key = key
			e.kind |= kind
		}
	}
	return table
}()

const (
	tableBits = 10
	tableSize = 1 << tableBits
)

type element struct {
	key  nameKey
	kind elementKind
}

// findIn returns the slot that holds the key, or the empty one where it belongs.
func (k nameKey) findIn(table *[tableSize]element) *element {
	slot := uint64(k) * 0x9e3779b97f4a7c15 >> (64 - tableBits) // Fibonacci hashing
	for table[slot].key != k && table[slot].key != 0 {
		slot = (slot + 1) % tableSize
	}
	return &table[slot]
}

func (k nameKey) kind() elementKind { return k.findIn(&elements).kind }

// kindOf returns the kind of the named element, which is 0 for an unknown one.
func kindOf(name []byte) elementKind {
	if key, end := scanKey(name, 0); end == len(name) && end <= maxKeyedName {
		return key.kind()
	}
	return 0
}
