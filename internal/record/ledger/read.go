package ledger

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// maxLine bounds a line. It holds the longest URL that a tunnel takes, with a
// whole policy's worth of attribution.
const maxLine = 1 << 20

// Read visits each entry of a ledger, which may be compressed with gzip, and
// counts the partly written (torn) lines that it skips.
// An error about a line has its number.
func Read(r io.Reader, visit func(*Entry) error) (torn int, err error) {
	r, err = decompress(r)
	if err != nil {
		return 0, err
	}
	scanner := bufio.NewScanner(r)
	scanner.Buffer(nil, maxLine)
	number := 1
	for ; scanner.Scan(); number++ {
		line := bytes.TrimSpace(bytes.TrimPrefix(scanner.Bytes(), []byte("\ufeff")))
		if len(line) == 0 {
			continue
		}
		entry, err := parse(line)
		if err == nil {
			err = visit(entry)
		} else if isTorn(line) {
			torn++
			err = nil
		}
		if err != nil {
			return torn, fmt.Errorf("line %d: %w", number, err)
		}
	}
	err = scanner.Err()
	if errors.Is(err, bufio.ErrTooLong) {
		err = fmt.Errorf("line %d: it is longer than %d bytes", number, maxLine)
	}
	return torn, err
}

func decompress(r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReaderSize(r, 64<<10)
	magic, _ := buffered.Peek(2) // If this read fails, so will the next.
	if string(magic) == "\x1f\x8b" {
		return gzip.NewReader(buffered)
	}
	return buffered, nil
}

func parse(line []byte) (*Entry, error) {
	e := new(Entry)
	err := json.Unmarshal(line, e)
	switch {
	case e.Version > formatVersion:
		return nil, fmt.Errorf("its format version is %d, and this program reads %d", e.Version, formatVersion)
	case err != nil:
		return nil, fmt.Errorf("not a ledger line of JSON in UTF-8: %w", err)
	case e.Version != formatVersion || e.URL == "" || e.Time.IsZero() || e.Status == 0:
		return nil, errors.New("not a ledger line: it needs version, time, url and status")
	}
	return e, nil
}

// isTorn reports whether a line is the start of an object and no more.
func isTorn(line []byte) bool {
	return line[0] == '{' && errors.Is(json.NewDecoder(bytes.NewReader(line)).Decode(new(struct{})), io.ErrUnexpectedEOF)
}
