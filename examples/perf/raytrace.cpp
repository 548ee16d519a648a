// A small ray tracer with a thread imbalance.
//
// Each worker renders one horizontal band. The top bands are mostly empty sky and the bottom one
// is all marble floor, so one worker does half of the work. --balanced deals the rows out in turn.

#include <pthread.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

namespace geometry {

struct Vec3 {
    double x = 0, y = 0, z = 0;
};

inline Vec3 operator+(Vec3 a, Vec3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
inline Vec3 operator-(Vec3 a, Vec3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
inline Vec3 operator*(Vec3 a, double scale) { return {a.x * scale, a.y * scale, a.z * scale}; }
inline double dot(Vec3 a, Vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
Vec3 normalize(const Vec3& v) { return v * (1 / std::sqrt(dot(v, v))); }

struct Ray {
    Vec3 origin, direction;
};

struct Hit {
    double distance;
    Vec3 point, normal;
    bool mirror;
};

constexpr double kMinDistance = 1e-4;  // keeps a ray from hitting the surface that it left

struct Sphere {
    Vec3 centre;
    double radius;
    bool mirror;
    std::optional<Hit> intersect(const Ray& ray) const;
};

struct Floor {
    double half_width;
    std::optional<Hit> intersect(const Ray& ray) const;
};

std::optional<Hit> Sphere::intersect(const Ray& ray) const {
    Vec3 offset = centre - ray.origin;
    double along = dot(offset, ray.direction);
    double discriminant = along * along - dot(offset, offset) + radius * radius;
    if (discriminant < 0) return std::nullopt;
    double distance = along - std::sqrt(discriminant);
    if (distance < kMinDistance) return std::nullopt;
    Vec3 point = ray.origin + ray.direction * distance;
    return Hit{distance, point, normalize(point - centre), mirror};
}

std::optional<Hit> Floor::intersect(const Ray& ray) const {
    if (ray.direction.y >= 0) return std::nullopt;
    double distance = -ray.origin.y / ray.direction.y;
    Vec3 point = ray.origin + ray.direction * distance;
    double reach = std::max(std::abs(point.x), std::abs(point.z));
    if (distance < kMinDistance || reach > half_width) return std::nullopt;
    return Hit{distance, point, {0, 1, 0}, false};
}

template <typename Shape>
void keep_nearest(const std::vector<Shape>& shapes, const Ray& ray, std::optional<Hit>& nearest) {
    for (const Shape& shape : shapes) {
        auto hit = shape.intersect(ray);
        if (hit && (!nearest || hit->distance < nearest->distance)) nearest = hit;
    }
}

}  // namespace geometry

using geometry::Hit;
using geometry::Ray;
using geometry::Vec3;

namespace scene {

struct World {
    std::vector<geometry::Sphere> spheres;
    std::vector<geometry::Floor> floors{{5}};
    Vec3 light{-4, 7, -3};
};

World build_world() {
    World world;
    for (int i = 0; i < 6; ++i) {
        world.spheres.push_back({{1.1 * i - 2.75, 0.45, 1.6 + 0.9 * (i % 2)}, 0.45, i % 3 != 0});
    }
    world.spheres.push_back({{0.4, 1.1, 4}, 1.1, true});
    return world;
}

std::optional<Hit> cast(const World& world, const Ray& ray) {
    std::optional<Hit> nearest;
    geometry::keep_nearest(world.spheres, ray, nearest);
    geometry::keep_nearest(world.floors, ray, nearest);
    return nearest;
}

}  // namespace scene

namespace shading {

constexpr int kMaxBounces = 4;

Vec3 sky(const Vec3& direction) {
    double haze = std::exp(-4 * std::abs(direction.y));
    return Vec3{0.25, 0.45, 0.9} * (1 - haze) + Vec3{0.9, 0.9, 0.95} * haze;
}

double turbulence(const Vec3& point) {
    double sum = 0;
    for (double scale = 1; scale < 200; scale *= 2) {
        sum += std::sin(point.x * scale + std::cos(point.z * scale)) / scale;
    }
    return sum;
}

Vec3 marble(const Vec3& point) {
    double vein = 0.5 + 0.5 * std::sin(3 * point.x + 4 * turbulence(point));
    return Vec3{0.9, 0.85, 0.75} * (0.4 + 0.6 * vein);
}

template <int Count>
std::vector<Vec3> light_samples(const Vec3& light) {
    std::vector<Vec3> samples;
    for (int i = 0; i < Count; ++i) samples.push_back(light + Vec3{0.4 * (i % 3), 0, 0.4 * (i / 3)});
    return samples;
}

double soft_shadow(const scene::World& world, const Hit& hit) {
    std::vector<Vec3> samples = light_samples<6>(world.light);
    double lit = 0;
    for (const Vec3& sample : samples) {
        Vec3 direction = normalize(sample - hit.point);
        if (!cast(world, {hit.point, direction})) lit += std::max(0.0, dot(direction, hit.normal));
    }
    return lit / samples.size();
}

Vec3 trace(const scene::World& world, const Ray& ray, int bounces);

Vec3 reflection(const scene::World& world, const Ray& ray, const Hit& hit, int bounces) {
    Vec3 direction = ray.direction - hit.normal * (2 * dot(ray.direction, hit.normal));
    return trace(world, {hit.point, direction}, bounces + 1);
}

Vec3 shade(const scene::World& world, const Ray& ray, const Hit& hit, int bounces) {
    Vec3 matte = marble(hit.point) * (0.15 + 0.85 * soft_shadow(world, hit));
    if (!hit.mirror || bounces == kMaxBounces) return matte;
    return matte * 0.2 + reflection(world, ray, hit, bounces) * 0.8;
}

Vec3 trace(const scene::World& world, const Ray& ray, int bounces) {
    auto hit = cast(world, ray);
    return hit ? shade(world, ray, *hit, bounces) : sky(ray.direction);
}

}  // namespace shading

namespace image {

struct Picture {
    int width, height;
    std::vector<Vec3> pixels;
};

int gamma_encode(double channel) { return int(255 * std::pow(std::min(channel, 1.0), 1 / 2.2)); }

bool write_ppm(const Picture& picture, const char* path) {
    std::FILE* file = std::fopen(path, "wb");
    if (!file) return false;
    std::fprintf(file, "P6\n%d %d\n255\n", picture.width, picture.height);
    for (const Vec3& pixel : picture.pixels) {
        for (double channel : {pixel.x, pixel.y, pixel.z}) std::fputc(gamma_encode(channel), file);
    }
    return std::fclose(file) == 0;
}

}  // namespace image

namespace render {

constexpr int kWorkers = 4;
constexpr int kSubpixelsPerSide = 4;

struct Rows {
    int first, end, step;
};

Ray camera_ray(const image::Picture& picture, double column, double row) {
    Vec3 direction{(column - picture.width / 2) / picture.height, 0.52 - row / picture.height, 1};
    return {{0, 1.4, -2.2}, normalize(direction)};
}

Vec3 render_pixel(const scene::World& world, const image::Picture& picture, int column, int row) {
    constexpr double step = 1.0 / kSubpixelsPerSide;
    Vec3 sum;
    for (double down = 0; down < 1; down += step) {
        for (double right = 0; right < 1; right += step) {
            sum = sum + shading::trace(world, camera_ray(picture, column + right, row + down), 0);
        }
    }
    return sum * (step * step);
}

void render_rows(const scene::World& world, image::Picture& picture, Rows rows) {
    for (int row = rows.first; row < rows.end; row += rows.step) {
        for (int column = 0; column < picture.width; ++column) {
            picture.pixels[row * picture.width + column] = render_pixel(world, picture, column, row);
        }
    }
}

void worker(int index, const scene::World* world, image::Picture* picture, bool balanced) {
    pthread_setname_np(pthread_self(), ("render-" + std::to_string(index)).c_str());
    int height = picture->height;
    Rows band{index * height / kWorkers, (index + 1) * height / kWorkers, 1};
    Rows interleaved{index, height, kWorkers};
    render_rows(*world, *picture, balanced ? interleaved : band);
}

image::Picture render_picture(const scene::World& world, int width, int height, bool balanced) {
    image::Picture picture{width, height, std::vector<Vec3>(width * height)};
    std::vector<std::thread> workers;
    for (int index = 0; index < kWorkers; ++index) {
        workers.emplace_back(worker, index, &world, &picture, balanced);
    }
    for (std::thread& thread : workers) thread.join();
    return picture;
}

}  // namespace render

int main(int argc, char** argv) {
    bool balanced = argc > 1 && std::string_view(argv[1]) == "--balanced";
    image::Picture picture = render::render_picture(scene::build_world(), 960, 640, balanced);
    if (!image::write_ppm(picture, "scene.ppm")) {
        std::perror("scene.ppm");
        return 1;
    }
}
