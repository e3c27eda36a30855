package watch

import "fmt"

// MaxKeyFile bounds a file of keys, certificates or revocations.
const MaxKeyFile = 16 << 20

// Parse reads a file of at most maxSize bytes, once. Its error names the file.
func Parse[T any](path string, maxSize int64, parse func([]byte) (T, error)) (parsed T, err error) {
	file, err := Read(path, maxSize)
	if err != nil {
		return parsed, err
	}
	return parseFile(file, parse)
}

// One is New for a value that is parsed from one file. Its errors name the file.
func One[T any](path string, maxSize int64, parse func([]byte) (T, error)) (*Value[T], error) {
	list := func() ([]string, error) { return []string{path}, nil }
	return New(list, maxSize, func(files []File) (T, error) { return parseFile(files[0], parse) })
}

func parseFile[T any](file File, parse func([]byte) (T, error)) (T, error) {
	parsed, err := parse(file.Data)
	if err != nil {
		err = fmt.Errorf("%s: %w", file.Path, err)
	}
	return parsed, err
}
